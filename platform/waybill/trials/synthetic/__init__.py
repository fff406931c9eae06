"""Made-up input: dense random histories to check results with, and realistic nights to show and time the load."""
