"""Tables as a warehouse holds them. They are turned into the tables of nodes, edges and labels of any other upload."""
