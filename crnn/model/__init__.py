"""The parts that need torch: the network, its weights and the loss."""
