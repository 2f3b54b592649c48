"""A real kubeadm cluster in a user namespace, its faults, and the exam that they make."""
