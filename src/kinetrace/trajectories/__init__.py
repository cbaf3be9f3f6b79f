"""Dense trajectories: flow, camera motion, foreground, tracking and descriptors."""
