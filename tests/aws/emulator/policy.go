package emulator

import (
	"regexp"
	"slices"
	"strings"
)

// policy is what the template allows one function.
type policy []grant

type grant struct {
	action   string
	resource *regexp.Regexp
}

func (p policy) allows(need permission) bool {
	return slices.ContainsFunc(p, func(g grant) bool {
		return g.action == need.action && g.resource.MatchString(need.resource)
	})
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// policyOf reads a role's policies from the template. Only what is allowed outright counts, so a policy that leans on
// a condition or on a wildcard action fails the suite.
func (s *Stack) policyOf(role string) policy {
	var result policy
	for _, resource := range s.Template.OfType("AWS::IAM::Policy") {
		if resource.Get("Properties.Roles.0.Ref").Text() != role {
			continue
		}
		for _, statement := range resource.Get("Properties.PolicyDocument.Statement").List() {
			if statement.Get("Effect").Text() != "Allow" || statement.Get("Condition").Exists() {
				continue
			}
			for _, action := range statement.Get("Action").List() {
				for _, resource := range statement.Get("Resource").List() {
					pattern := wildcards.Replace(regexp.QuoteMeta(s.resolve(resource)))
					result = append(result, grant{action.Text(), regexp.MustCompile("^" + pattern + "$")})
				}
			}
		}
	}
	return result
}
