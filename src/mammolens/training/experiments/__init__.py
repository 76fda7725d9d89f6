"""The papers' experiments, each as one resumable run of trainings and evaluations."""
