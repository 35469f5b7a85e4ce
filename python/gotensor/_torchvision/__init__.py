"""The operators of torchvision's two compiled libraries, which are built for PyTorch alone.

torchvision's own Python gives them their gradients, their shapes on the meta device and their
precision under autocast.
"""
