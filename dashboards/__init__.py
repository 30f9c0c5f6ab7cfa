"""The dashboard and the HTML reports. They read only the store.

The address holds all state, and a page is a function of it: `pages` lays out what `data` reads and `figures` draws,
as the plain specs of `ui`. The Dash app, the CSV downloads and the `reports` are each made from those specs.
"""
