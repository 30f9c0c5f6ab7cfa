"""How often rocmon's conclusions are wrong, on simulated rows whose truth is known."""
