"""Why a node got its probability, in the user's own columns, edges and neighbours, and whom to act on."""
