from .transport.process import IN_WORKER as IN_WORKER
