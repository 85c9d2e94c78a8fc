//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// process is a running contender.
type process struct {
	cmd   *exec.Cmd
	proc  procfs.Proc
	stdin io.Closer
	log   string // its standard error
	calls atomic.Int64
	done  chan struct{}

	started time.Time
	stopped time.Time // when it said so; set before done is closed
	err     error     // set before done is closed
}

func startProcess(ctx context.Context, argv, env []string, log string) (*process, error) {
	stderr, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	p := &process{cmd: exec.CommandContext(ctx, argv[0], argv[1:]...), log: log, done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), env...), stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.started = time.Now()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.proc, err = procfs.NewProc(p.cmd.Process.Pid)
	go func() {
		defer close(p.done)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			var n int64
			if _, err := fmt.Sscanf(lines.Text(), "calls %d", &n); err == nil {
				p.calls.Store(n)
			} else if lines.Text() == "stopped" {
				p.stopped = time.Now()
			}
		}
		p.err = p.cmd.Wait()
	}()
	return p, err
}

// frozen runs f while the process is stopped.
func (p *process) frozen(f func() error) error {
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return errors.Join(f(), p.cmd.Process.Signal(syscall.SIGCONT))
}

// usage is what a process has used by some moment.
type usage struct {
	at        time.Time
	cpu       time.Duration
	peakBytes uint64
}

func (p *process) usage() (usage, error) {
	stat, statErr := p.proc.Stat()
	status, statusErr := p.proc.NewStatus()
	return usage{time.Now(), time.Duration(stat.CPUTime() * float64(time.Second)), status.VmHWM}, errors.Join(statErr, statusErr)
}

// sleep fails if the process ends meanwhile, as it does with its context.
func (p *process) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-p.done:
		return p.failure("ended before it was asked to")
	}
}

func (p *process) stop() error {
	if err := p.stdin.Close(); err != nil {
		return err
	}
	select {
	case <-time.After(time.Minute):
		return errors.New("the contender did not stop within a minute")
	case <-p.done:
	}
	if p.err != nil || p.stopped.IsZero() {
		return p.failure("failed to stop cleanly")
	}
	return nil
}

func (p *process) failure(what string) error {
	log, err := os.ReadFile(p.log)
	return errors.Join(fmt.Errorf("the contender %s (%v):\n%s", what, p.cmd.ProcessState, bytes.TrimSpace(log[max(0, len(log)-2000):])), err)
}
