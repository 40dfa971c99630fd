"""The task of reading lines: a CRNN, trained with CTC and scored by its CER."""
