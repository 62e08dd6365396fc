package lifecycle

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheArchitecturePageDrawsTheTable(t *testing.T) {
	drawing := "```mermaid\nstateDiagram-v2\n"
	for _, transition := range Transitions {
		drawing += fmt.Sprintf("    %s --> %s: %s\n", transition.From, transition.To, transition.When)
	}
	drawing += "```\n"
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), drawing) {
		t.Errorf("the drawing in docs/architecture.md should be:\n%s", drawing)
	}
}

func TestOnlyListedTransitionsAreAllowed(t *testing.T) {
	for _, c := range []struct {
		from, to State
		allowed  bool
	}{
		{Waiting, Unconfirmed, true},
		{Waiting, Waiting, true},
		{Rejected, Running, true},
		{NotStarted, Succeeded, false},
		{Rejected, Succeeded, false},
		{Rejected, Unconfirmed, false},
		{Expired, Unconfirmed, false},
		{Lapsed, Confirming, false},
		{Unconfirmed, Succeeded, false},
		{Discarded, Held, false},
	} {
		if err := Check(c.from, c.to); (err == nil) != c.allowed {
			t.Errorf("from %s to %s: got %v", c.from, c.to, err)
		}
	}
}
