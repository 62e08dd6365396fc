package emulator

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Stack is a deployed stack.
type Stack struct {
	Name     string
	Account  string
	Template Template
	// Functions are keyed by their folders' names.
	Functions map[string]*Function
	// Env holds the variables of all the functions.
	Env map[string]string

	recorder
	faults      atomic.Pointer[Faults]
	physicalIDs map[string]string
}

// Root is the repository's folder.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cdk.json")); err == nil {
			break
		}
	}
	return dir
}

// Tool finds a program in .ci/node_modules or on PATH.
func Tool(name string) (string, error) {
	path, err := exec.LookPath(filepath.Join(Root(), ".ci", "node_modules", ".bin", name))
	if err != nil {
		if path, err = exec.LookPath(name); err != nil {
			return "", fmt.Errorf("%w: %w", ErrMissing, err)
		}
	}
	return path, nil
}

// CDK runs the cdk command against the emulator.
func (e *Emulator) CDK(args ...string) error {
	cdk, err := Tool("cdk")
	if err != nil {
		return err
	}
	command := exec.Command(cdk, append(args, "--notices=false")...)
	command.Dir = Root()
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "AWS_")
	})
	command.Env = slices.Concat(inherited, e.clientEnv(testKey), []string{
		"CDK_DISABLE_CLI_TELEMETRY=true", "CDK_DISABLE_VERSION_CHECK=true",
		"AWS_ENDPOINT_URL_S3=" + e.URL, "AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION=http://localhost:" + e.port(),
	})
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("cdk %s: %w\n%s", args[0], err, output)
	}
	return nil
}

// Bootstrap prepares the account for deployments. Outside the repository it need not run the app.
func (e *Emulator) Bootstrap() error {
	var identity struct {
		Account string `xml:"GetCallerIdentityResult>Account"`
	}
	if err := e.query("sts", "/?Action=GetCallerIdentity&Version=2011-06-15", xml.Unmarshal, &identity); err != nil {
		return err
	}
	e.account = identity.Account
	return e.CDK("bootstrap", "--app=", "aws://"+e.account+"/"+Region)
}

// TopicARN names a topic of the bootstrapped account.
func (e *Emulator) TopicARN(name string) string {
	return "arn:aws:sns:" + Region + ":" + e.account + ":" + name
}

// Synth writes a template to out without building the functions. Settings are KEY=VALUE.
func (e *Emulator) Synth(out, name string, settings ...string) (Template, error) {
	// The cdk command builds assets only for the stacks that it is asked about.
	if err := e.CDK(append(contextArgs("list", out, name, settings), "--long")...); err != nil {
		return Template{}, err
	}
	return readTemplate(filepath.Join(out, name+".template.json"))
}

func contextArgs(command, out, name string, settings []string) []string {
	args := []string{command, "--output", out, "-c", "stack=" + name}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}

// Deploy runs cdk deploy, with functions built for this machine, and makes them invokable.
func (e *Emulator) Deploy(out, name string, settings ...string) (*Stack, error) {
	architecture := map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH]
	args := contextArgs("deploy", out, name, append(settings, "architecture="+architecture))
	if err := e.CDK(append(args, "--require-approval=never", "--method=direct")...); err != nil {
		return nil, err
	}
	stack := &Stack{Name: name, Account: e.account, Functions: map[string]*Function{}, Env: map[string]string{}}
	var err error
	if stack.Template, err = readTemplate(filepath.Join(out, name+".template.json")); err != nil {
		return nil, err
	}
	if stack.physicalIDs, err = e.physicalIDs(name); err != nil {
		return nil, err
	}
	for _, resource := range stack.Template.OfType("AWS::Lambda::Function") {
		if err := e.adopt(stack, resource, out); err != nil {
			return nil, err
		}
	}
	return stack, nil
}

func (e *Emulator) physicalIDs(stack string) (map[string]string, error) {
	var described struct {
		Resources []struct {
			Logical  string `xml:"LogicalResourceId"`
			Physical string `xml:"PhysicalResourceId"`
		} `xml:"DescribeStackResourcesResult>StackResources>member"`
	}
	err := e.query("cloudformation", "/?Action=DescribeStackResources&Version=2010-05-15&StackName="+stack,
		xml.Unmarshal, &described)
	ids := map[string]string{"AWS::Partition": "aws", "AWS::Region": Region, "AWS::AccountId": e.account}
	for _, resource := range described.Resources {
		ids[resource.Logical] = resource.Physical
	}
	return ids, err
}

// adopt gives a function the binary that was uploaded, and the variables and time limit that were deployed.
func (e *Emulator) adopt(stack *Stack, resource Node, out string) error {
	name := resource.Get("Properties.FunctionName").Text()
	var deployed struct {
		Configuration struct {
			Timeout     int
			Environment struct{ Variables map[string]string }
		}
	}
	if err := e.query("lambda", "/2015-03-31/functions/"+name, json.Unmarshal, &deployed); err != nil {
		return err
	}
	function := &Function{
		emulator: e, stack: stack, name: name,
		binary: filepath.Join(out,
			"asset."+strings.TrimSuffix(resource.Get("Properties.Code.S3Key").Text(), ".zip"), "bootstrap"),
		timeout: time.Duration(deployed.Configuration.Timeout) * time.Second,
		policy:  stack.policyOf(resource.Get("Properties.Role.Fn::GetAtt.0").Text()),
	}
	for key, value := range deployed.Configuration.Environment.Variables {
		function.env = append(function.env, key+"="+value)
		stack.Env[key] = value
	}
	stack.Functions[strings.TrimPrefix(name, stack.Name+"-")] = function
	e.mu.Lock()
	defer e.mu.Unlock()
	e.functions[name] = function
	return nil
}

// query reads from a service whose SDK is not worth compiling for one call. Emulators check no signature.
func (e *Emulator) query(service, path string, decode func([]byte, any) error, result any) error {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, e.URL+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+testKey+"/20270101/"+
		Region+"/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return decode(body, result)
}
