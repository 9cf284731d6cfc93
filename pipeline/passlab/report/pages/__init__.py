"""One module for each kind of page. They choose what to show; the template decides how."""
