"""The engines that build and solve a Gekko problem."""
