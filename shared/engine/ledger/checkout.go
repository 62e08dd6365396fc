package ledger

// Checkout is the state in git of a project's folder. It tells which scripts lay beside the definitions, since a
// version holds only the files that the definitions name. It is zero for a folder that git does not know.
type Checkout struct {
	Commit string `json:"commit" pattern:"^[0-9a-f]{40,64}$"`
	Dirty  bool   `json:"dirty" doc:"Set if the folder's files differ from the commit."`
	// Changes tells one dirty tree from another.
	Changes string `json:"changes,omitempty" pattern:"^[0-9a-f]{16}$" doc:"A digest of the changed files and new scripts."`
}

// String describes the checkout in a few words, such as "commit 1a2b3c4d5e6f". It is empty if there is none.
func (c Checkout) String() string {
	if c.Commit == "" {
		return ""
	}
	text := "commit " + c.Commit[:min(len(c.Commit), 12)]
	if c.Dirty {
		text += ", dirty"
	}
	if c.Changes != "" {
		text += " (" + c.Changes[:min(len(c.Changes), 8)] + ")"
	}
	return text
}
