"""From a fit and an intervention to draws, over rows or through time."""
