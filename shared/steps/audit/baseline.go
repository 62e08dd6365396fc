package audit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// baselines gives the earlier cycles' findings that the job has, by the name that a check uses for each.
func (a *audit) baselines() map[spec.Baseline]*jobs.Baseline {
	found := map[spec.Baseline]*jobs.Baseline{}
	if a.job.Previous != nil {
		found[spec.Previous] = a.job.Previous
	}
	if a.job.LastYear != nil {
		found[spec.LastYear] = a.job.LastYear
	}
	return found
}

// formula digests SQL as it was written, apart from its spacing, its comments and the case of its words.
func (a *audit) formula(template string) string {
	digest := sha256.New()
	for token := range sqltext.Tokens(template, a.dialect.Engine) {
		text := strings.TrimSpace(token.Text)
		if token.Kind == sqltext.Word {
			text = strings.ToLower(text)
		}
		if text != "" && token.Kind != sqltext.Comment {
			fmt.Fprintf(digest, "%q", text)
		}
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// formulas gives the digest of each of a metric's formulas, by name. A query, or a formula with no name, is under "".
func (c *check) formulas() map[string]string {
	if c.metric() == nil {
		return nil
	} else if c.metric().SQL != "" {
		return map[string]string{"": c.audit.formula(c.metric().SQL)}
	}
	formulas := map[string]string{}
	for _, one := range c.metric().Value {
		formulas[one.Name] = c.audit.formula(one.SQL)
	}
	return formulas
}

// redefinition says what has changed since a baseline, so that its numbers mean something else. It is empty if nothing
// has.
func redefinition(earlier jobs.CheckResult, formulas map[string]string, by []string) string {
	if len(earlier.Indicators) == 0 {
		return ""
	} else if !slices.EqualFunc(earlier.By, by, strings.EqualFold) {
		return "by"
	}
	var changed []string
	for name, formula := range formulas {
		if was, had := earlier.Formulas[name]; was != formula && (had || name == "" || earlier.Formulas[""] != "") {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	if len(changed) == 0 {
		return ""
	}
	return strings.TrimSuffix("the formula of "+strings.Join(changed, ", "), " of ")
}

// withBaselines sorts indicators, and adds their earlier values and the members that only a watched baseline has.
// It also returns the redefinition since each baseline.
func (c *check) withBaselines(
	indicators []jobs.Indicator, by []string, watched []spec.Baseline,
) ([]jobs.Indicator, map[spec.Baseline]string) {
	key := func(one jobs.Indicator) string { return keyOf(append([]string{one.Name}, one.Member...)...) }
	present, position := map[string]bool{}, map[string]int{}
	for _, one := range indicators {
		present[key(one)] = true
		position[one.Name] = cmp.Or(position[one.Name], len(position)+1)
	}
	histories := map[spec.Baseline]history{spec.Previous: {}, spec.LastYear: {}}
	formulas := c.formulas()
	redefined := map[spec.Baseline]string{}
	for vs, baseline := range c.audit.baselines() {
		for _, earlier := range baseline.Findings.Checks {
			if earlier.Name != c.Name {
				continue
			}
			redefined[vs] = redefinition(earlier, formulas, by)
			if redefined[vs] == "by" {
				continue
			}
			for _, one := range earlier.Indicators {
				if one.Value == nil || earlier.Formulas[""] != formulas[""] ||
					earlier.Formulas[one.Name] != formulas[one.Name] {
					continue
				}
				histories[vs][key(one)] = one.Value
				if slices.Contains(watched, vs) && !present[key(one)] {
					present[key(one)] = true
					indicators = append(indicators, jobs.Indicator{Name: one.Name, Member: one.Member})
				}
			}
		}
	}
	for i, one := range indicators {
		indicators[i].Figure = compared(one.Value, key(one), histories[spec.Previous], histories[spec.LastYear])
	}
	slices.SortStableFunc(indicators, func(a, b jobs.Indicator) int {
		return cmp.Or(position[a.Name]-position[b.Name], strings.Compare(a.Name, b.Name),
			compareMembers(a.Member, b.Member))
	})
	return indicators, redefined
}
