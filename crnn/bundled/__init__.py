"""The models that come with crnn, a folder each."""
