package statemachines

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/jobs"
)

// maxName is the limit on the names of machines, executions and states.
const maxName = 80

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func machineName(stack, group string) string {
	prefix := names.MachinePrefix(stack)
	return prefix + safeName(group, maxName-len(prefix))
}

func executionName(pass jobs.Pass) string {
	suffix := fmt.Sprint("_pass", pass.Number)
	return safeName(pass.Cycle, maxName-len(suffix)) + suffix
}

// safeName keeps a name as it is if it can, and otherwise adds a digest that keeps it distinct.
func safeName(name string, limit int) string {
	safe := unsafeInName.ReplaceAllString(name, "-")
	if safe == name && len(name) <= limit {
		return name
	}
	suffix := "_" + shortDigest(name)
	return safe[:min(len(safe), limit-len(suffix))] + suffix
}

// stateName shortens a step's name to the limit. Unlike a machine's name, a state's may hold any letter.
func stateName(step string) string {
	letters := []rune(step)
	if len(letters) <= maxName {
		return step
	}
	suffix := " " + shortDigest(step)
	return string(letters[:maxName-len(suffix)]) + suffix
}

func shortDigest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:5])
}

// partitionOf returns the AWS partition of an ARN, such as aws or aws-cn.
func partitionOf(arn string) string {
	partition, _, _ := strings.Cut(strings.TrimPrefix(arn, "arn:"), ":")
	return partition
}
