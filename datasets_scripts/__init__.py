"""Photos, annotation readers, the pile composer and the dataset builders."""
