//! The database, projects, pipelines and views.
