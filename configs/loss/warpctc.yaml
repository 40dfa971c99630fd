backend: warpctc
