"""What turns instructions into a whole kernel: cores, addresses, synchronisation and C."""
