"""The half of edgecap-train that does gradient descent on networks: the detector and the DMSM."""
