"""Makes the pictures from which `edgecap-train --kinds` learns what to decline."""
