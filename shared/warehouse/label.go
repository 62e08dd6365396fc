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

// Derived names a thing after another, whose name is as stored, and a label. The name has at most limit bytes. Where
// that or the label's letters could make two alike, it ends in a digest.
func Derived(name, label string, limit int) string {
	derived := name + "_" + oddLetters.ReplaceAllString(strings.ToLower(label), "_")
	if plainLabel.MatchString(label) && len(derived) <= limit {
		return derived
	}
	digest := sha256.Sum256([]byte(name + "\x00" + label))
	const suffix = len("_12345678")
	return fmt.Sprintf("%s_%x", strings.ToValidUTF8(derived[:min(len(derived), limit-suffix)], ""), digest[:4])
}
