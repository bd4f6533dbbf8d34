"""Reading scan files, finding the scan area, and moving to and from the model grid. No torch."""
