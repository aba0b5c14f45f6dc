"""tflm."""
