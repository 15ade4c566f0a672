"""The program that calls a backend. It runs on any Python from 3.8, and imports nothing else of ours."""
