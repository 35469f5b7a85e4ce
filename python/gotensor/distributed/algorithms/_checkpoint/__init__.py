"""Activation checkpointing for whole modules. It needs no process group."""
