"""The grid, flavours, hadrons, observables and families of curves."""
