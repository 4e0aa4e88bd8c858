"""Sessions on their way out: masked exports, backups, and the command that resumes one."""
