package ledger

import "strings"

// Actor is whoever asked for a change.
type Actor struct {
	Name string `json:"name"`
	// Subject is the identity provider's lasting name for the actor, if there is one.
	Subject string `json:"subject,omitempty"`
	// Verified is false if the name is only what the actor claimed.
	Verified bool `json:"verified"`
}

// Requester is an actor with the rights that the API has found them to have.
type Requester struct {
	Actor
	// Groups are the identity provider's, which an audit's approvers may name.
	Groups               []string
	MayOperate, MayAudit bool
}

// Weir is the actor of what the engine does by itself. No provider's subject looks like this one.
var Weir = Actor{Name: "weir", Subject: "weir", Verified: true}

// Is tells whether two actors are the same person: their names match in any case, or they have the same subject.
func (a Actor) Is(other Actor) bool {
	sameSubject := a.Subject != "" && a.Subject == other.Subject
	return sameSubject || strings.EqualFold(a.Name, other.Name)
}
