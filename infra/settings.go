package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// settings come from the context in cdk.json, or from -c KEY=VALUE. docs/aws.md describes each.
type settings struct {
	stack      string
	alarmEmail string

	secrets []string
	buckets []string
	// writable buckets may be read too.
	writable []string
	topics   []string
	kmsKeys  []string

	vpc     string
	subnets []string

	issuer     string
	clientID   string
	audiences  []string
	rolesClaim string

	architecture string
	memory       int
	// concurrency is zero if the functions share the account's.
	concurrency int
	logDays     int
}

var retentionDays = []int{
	1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
}

func readSettings(context map[string]any) (settings, error) {
	r := reader{context: context}
	s := settings{
		stack: cmp.Or(r.one("stack", `[A-Za-z][A-Za-z0-9-]{0,31}`,
			"up to 32 letters, digits and hyphens, starting with a letter"), "weir"),
		alarmEmail: r.one("alarm_email", `[^@\s]+@[^@\s]+`, "an e-mail address"),
		secrets: r.list("secrets", `[\w/+=.@!-]+\*?|arn:[\w-]+:secretsmanager:\S+`,
			"a secret's name or ARN, or a prefix like weir/*"),
		buckets:      r.buckets("buckets"),
		writable:     r.buckets("writable_buckets"),
		topics:       r.list("topics", `arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+`, "a standard topic's ARN"),
		kmsKeys:      r.list("kms_keys", `arn:[\w-]+:kms:[\w-]+:\d{12}:key/[\w-]+`, "a key's ARN"),
		vpc:          r.one("vpc", `vpc-[0-9a-f]+`, "an ID like vpc-0a1b2c3d"),
		subnets:      r.list("subnets", `subnet-[0-9a-f]+`, "an ID like subnet-0a1b2c3d"),
		issuer:       r.one("issuer", `https?://\S+`, "a URL"),
		clientID:     r.one("client_id", `\S+`, "a client's ID"),
		audiences:    r.list("audiences", `\S+`, "an audience"),
		rolesClaim:   r.one("roles_claim", `\S+`, "a claim's name"),
		architecture: cmp.Or(r.one("architecture", `arm64|x86_64`, "arm64 or x86_64"), "arm64"),
		memory:       cmp.Or(r.number("memory", 512, 10240), 2048),
		concurrency:  r.number("concurrency", 1, 10000),
		logDays:      cmp.Or(r.number("log_days", 1, 3653), 90),
	}
	r.require((s.vpc == "") == (len(s.subnets) == 0), "vpc and subnets go together")
	r.require((s.issuer == "") == (s.clientID == ""), "issuer and client_id go together")
	r.require(s.issuer != "" || s.rolesClaim == "" && len(s.audiences) == 0, "audiences and roles_claim need an issuer")
	r.require(slices.Contains(retentionDays, s.logDays), "log_days is one of %v", retentionDays)
	for _, key := range slices.Sorted(maps.Keys(context)) {
		// The CDK's own keys hold one of these marks.
		r.require(slices.Contains(r.known, key) || strings.ContainsAny(key, ":@") || slices.Contains(toolkitKeys, key),
			"there is no setting %s; the settings are %s", key, strings.Join(r.known, ", "))
	}
	return s, errors.Join(r.problems...)
}

// toolkitKeys are what the cdk command keeps in the context for itself.
var toolkitKeys = []string{"acknowledged-issue-numbers", "cli-telemetry"}

// reader gathers every problem, so that they are reported together.
type reader struct {
	context  map[string]any
	known    []string
	problems []error
}

func (r *reader) require(holds bool, format string, args ...any) {
	if !holds {
		r.problems = append(r.problems, fmt.Errorf(format, args...))
	}
}

// list reads a JSON array or, as -c gives only text, values with commas between them.
func (r *reader) list(key, pattern, meaning string) []string {
	r.known = append(r.known, key)
	items, isArray := r.context[key].([]any)
	if !isArray && r.context[key] != nil {
		items = []any{r.context[key]}
	}
	valid := regexp.MustCompile("^(" + pattern + ")$")
	var values []string
	for _, item := range items {
		for value := range strings.SplitSeq(fmt.Sprint(item), ",") {
			value = strings.TrimSpace(value)
			if value != "" {
				r.require(valid.MatchString(value), "%s: %q is not %s", key, value, meaning)
				values = append(values, value)
			}
		}
	}
	return values
}

func (r *reader) buckets(key string) []string {
	return r.list(key, `[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]`, "a bucket's name, without s3://")
}

func (r *reader) one(key, pattern, meaning string) string {
	values := r.list(key, pattern, meaning)
	r.require(len(values) <= 1, "%s takes one value", key)
	return cmp.Or(values...)
}

// number returns zero for a setting that is left out.
func (r *reader) number(key string, least, most int) int {
	value, err := strconv.Atoi(r.one(key, `\d{1,9}`, "a whole number"))
	r.require(err != nil || least <= value && value <= most, "%s is from %d to %d", key, least, most)
	return value
}
