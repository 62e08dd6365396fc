package warehouse

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

var (
	plainLabel = regexp.MustCompile(`^[a-z0-9-]+$`)
	oddLetters = regexp.MustCompile(`[^a-z0-9]+`)
)

// Derived makes a name of at most limit bytes from a stored name and a label, as for a table's partition. If it had to
// cut the name or change the label's characters, two labels could give one name, so it then adds a digest.
func Derived(name, label string, limit int) string {
	derived := name + "_" + oddLetters.ReplaceAllString(strings.ToLower(label), "_")
	if plainLabel.MatchString(label) && len(derived) <= limit {
		return derived
	}
	digest := sha256.Sum256([]byte(name + "\x00" + label))
	const suffix = len("_12345678")
	return fmt.Sprintf("%s_%x", strings.ToValidUTF8(derived[:min(len(derived), limit-suffix)], ""), digest[:4])
}
