package steps

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Limit is a setting such as max_rejects: a count, unless it has a percentage.
type Limit struct {
	Text    string
	Count   int64
	Percent *big.Rat
}

// ParseLimit names the setting's key in its error.
func ParseLimit(key, text string) (Limit, error) {
	limit, valid := Limit{Text: text}, false
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		limit.Percent, valid = new(big.Rat).SetString(strings.TrimSpace(number))
		valid = valid && limit.Percent.Sign() >= 0
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		limit.Count, valid = n, n >= 0
	}
	if !valid {
		return limit, fmt.Errorf("%s is %q, which is neither a count nor a percentage such as 0.5%%", key, text)
	}
	return limit, nil
}

// Over tells whether some of all the rows are too many.
func (l Limit) Over(some, all int64) bool {
	if l.Percent == nil || some == 0 {
		return some > l.Count
	}
	return big.NewRat(some*100, all).Cmp(l.Percent) > 0
}
