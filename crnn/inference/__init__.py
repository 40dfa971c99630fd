"""Reading images with a trained model, without torch."""
