"""Fitting: model state, the E-step and M-step, the EM loop, and refinement."""
