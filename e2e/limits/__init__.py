"""Each stated limit, at its edge and far over it, with the runtime under a cap on memory."""
