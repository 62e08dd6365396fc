package sqltext

// nextSQLite reads SQL as SQLite does, which takes the quoted names of MySQL and SQL Server too.
func nextSQLite(text string) (kind Kind, size int) {
	switch text[0] {
	case '`':
		return QuotedName, quoted(text)
	case '[':
		return QuotedName, through(text, 1, "]")
	}
	return nextStandard(text)
}

// followSQLite finds the BEGIN ... END of a trigger, and otherwise reads a script as PostgreSQL does.
func followSQLite(s *scan, text string) (fault string) {
	switch {
	case text == "begin" && s.creates("trigger"):
		s.inBody = true
	case text == "end" && s.previous == "atomic":
		// Here atomic can only be a column, at the end of a CASE.
	default:
		return followPostgres(s, text)
	}
	return ""
}
