backend: torch
