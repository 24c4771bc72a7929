"""From a file's bytes to its items: objects, rows and XML elements. They know no tracker."""
