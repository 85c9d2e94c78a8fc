//go:build realkafka

package compose

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

// stack runs the services as processes on this machine.
type stack struct {
	t         *testing.T
	dir       string
	addresses map[string]string // on loopback, by the port in the file
	processes map[string]*exec.Cmd
}

var address = regexp.MustCompile(`[a-z0-9.]*:(\d{4,5})\b`)

// local maps each host:port in s to loopback. No two services use the same port.
func (s *stack) local(text string) string {
	return address.ReplaceAllStringFunc(text, func(match string) string {
		port := address.FindStringSubmatch(match)[1]
		if s.addresses[port] == "" {
			l := must(new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0"))
			s.addresses[port] = l.Addr().String()
			_ = l.Close()
		}
		return s.addresses[port]
	})
}

func (s *stack) run(name string, args ...string) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
}

func (s *stack) log(service string) string {
	return string(must(os.ReadFile(filepath.Join(s.dir, service+".log"))))
}

// start runs a process until the test ends.
func (s *stack) start(service string, env []string, name string, args ...string) {
	log := must(os.Create(filepath.Join(s.dir, service+".log")))
	defer log.Close()
	ctx, kill := context.WithCancel(context.WithoutCancel(s.t.Context())) // Later cleanups still need Kafka.
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	s.processes[service] = cmd
	s.t.Cleanup(func() {
		kill()
		if _ = cmd.Wait(); s.t.Failed() {
			s.t.Logf("%s:\n%s", service, s.log(service))
		}
	})
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *stack) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("still waiting for", what)
		}
	}
}

func (s *stack) environment(service types.ServiceConfig) (env []string) {
	for name, value := range service.Environment {
		if value != nil { // nil is passed on from the shell, which has none here
			env = append(env, name+"="+s.local(*value))
		}
	}
	return env
}

// startKafka does what the image's entry point does: it turns the variables into a config, formats the log folder,
// and starts the broker.
func (s *stack) startKafka(service types.ServiceConfig) {
	version := strings.TrimPrefix(service.Image, "apache/kafka:")
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	jars := filepath.Join(cache, "reprise", "kafka-"+version, "jars")
	if _, err := os.Stat(jars); err != nil { // The launcher fetches them.
		if err := must(localkafka.Start(s.t.Context(), localkafka.Options{Version: version})).Close(); err != nil {
			s.t.Fatal(err)
		}
	}
	java := []string{"-Xmx400m", "-XX:TieredStopAtLevel=1", "-cp", jars + "/*",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"}
	env := append(s.environment(service), "KAFKA_LOG_DIRS="+filepath.Join(s.dir, "data"), "CLUSTER_ID=cmVwcmlzZS1jb21wb3NlMQ")
	defaults, final := s.t.TempDir(), s.t.TempDir()
	for _, name := range []string{"server.properties", "log4j2.yaml", "tools-log4j2.yaml"} {
		if err := os.WriteFile(filepath.Join(defaults, name), nil, 0o600); err != nil {
			s.t.Fatal(err)
		}
	}
	s.start("kafka-setup", env, "java", append(java, "kafka.docker.KafkaDockerWrapper", "setup",
		"--default-configs-dir", defaults, "--mounted-configs-dir", s.t.TempDir(), "--final-configs-dir", final)...)
	if err := s.processes["kafka-setup"].Wait(); err != nil {
		s.t.Fatal(err)
	}
	s.start("kafka", nil, "java", append(java, "kafka.Kafka", filepath.Join(final, "server.properties"))...)
	s.await("Kafka", func() bool { return strings.Contains(s.log("kafka"), "Kafka Server started") })
}

func (s *stack) startProgram(service types.ServiceConfig) {
	env, args := s.environment(service), []string{}
	if service.Build.Target == "reprise" { // the image's ENTRYPOINT and ENV
		config := filepath.Join(s.dir, "reprise.yaml")
		if err := os.WriteFile(config, []byte(s.local(string(must(os.ReadFile(service.Volumes[0].Source))))), 0o600); err != nil {
			s.t.Fatal(err)
		}
		env, args = append(env, "REPRISE_CONFIG="+config), append(args, "reprise")
	}
	for _, arg := range service.Command {
		args = append(args, s.local(arg))
	}
	s.start(service.Name, append([]string{}, env...), filepath.Join(s.dir, args[0]), args[1:]...)
	if check := service.HealthCheck; check != nil {
		url := s.local(check.Test[len(check.Test)-1])
		s.await(url, func() bool {
			response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, nil)))
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
}

// up starts a service after those that it depends on.
func (s *stack) up(project *types.Project, name string) {
	service := project.Services[name]
	for dependency := range service.DependsOn {
		s.up(project, dependency)
	}
	switch {
	case s.processes[name] != nil:
	case service.Build == nil:
		s.startKafka(service)
	default:
		s.startProgram(service)
	}
}

func TestTheServicesWorkTogether(t *testing.T) {
	s := &stack{t: t, dir: t.TempDir(), addresses: map[string]string{}, processes: map[string]*exec.Cmd{}}
	s.run("go", "build", "-o", s.dir, "./cmd/reprise", "./examples/compose/orders", "./examples/compose/producer")
	project := loadProject(t)
	for _, name := range project.ServiceNames() {
		s.up(project, name)
	}

	t.Setenv(retrytest.BrokersEnv, s.local("127.0.0.1:9092"))
	broker := retrytest.NewBroker(t)
	for topic, key := range map[string]string{"order-placed.DLT": "order-1002", "order-placed-validation.DLT": "order-1005"} {
		if letters := broker.Await(topic, 1); !slices.ContainsFunc(letters, func(m kafka.Message) bool { return string(m.Key) == key }) {
			t.Errorf("%s lacks %s", topic, key)
		}
	}
	password := regexp.MustCompile(`the password (\w+)`).FindStringSubmatch(s.log("console"))[1]
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.local("http://127.0.0.1:9465/letters/order-placed/billing"), nil))
	request.SetBasicAuth("ana", password)
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // Closed below; must hides it.
	defer response.Body.Close()
	if page := string(must(io.ReadAll(response.Body))); !strings.Contains(page, "order-1002") || !strings.Contains(page, "order-1005") {
		t.Errorf("the console lacks the dead letters:\n%s", page)
	}
	config := filepath.Join(s.dir, "reprise.yaml")
	s.run(filepath.Join(s.dir, "reprise"), "plan", "-c", config)
	s.run(filepath.Join(s.dir, "reprise"), "dlt", "replay", "order-placed", "--all", "--yes", "-c", config)
	for _, line := range []string{"1001 charged on attempt 1", "1003 charged on attempt 3", "1007 declined", "1002 charged"} {
		s.await(line, func() bool { return strings.Contains(s.log("orders"), line) })
	}

	if err := cmp.Or(s.processes["reprise"].Process.Signal(syscall.SIGTERM), s.processes["reprise"].Wait()); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}
