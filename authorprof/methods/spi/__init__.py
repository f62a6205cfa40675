"""Profile-SPI (Garciarena Ucelay et al., PAN 2016): character n-gram class profiles."""
