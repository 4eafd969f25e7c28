"""The wording of everything that cutwise remarks on, with a module for each subject."""
