"""How options are declared, and the blocks of them that jobs share. Standard library only."""
