package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// stopWithin bounds a graceful stop: the drain, and a last flush, commit and leave that may each meet an outage.
const stopWithin = time.Minute

// process keeps one worker running, as a supervisor would.
type process struct {
	assignment
	dir string

	mu      sync.Mutex
	lives   int
	cmd     *exec.Cmd
	exited  chan struct{} // closed when the latest life is over and no other follows
	ending  bool
	crashes []error
}

func (p *process) start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ending, p.exited = false, make(chan struct{})
	return p.launch()
}

func (p *process) launch() (err error) {
	defer func() {
		if err != nil {
			close(p.exited)
		}
	}()
	p.lives++
	p.Files = filepath.Join(p.dir, fmt.Sprintf("worker%d.%03d.", p.Worker, p.lives))
	self, err := os.Executable()
	if err != nil {
		return err
	}
	text, err := json.Marshal(p.assignment)
	if err != nil {
		return err
	}
	stderr, err := os.Create(p.Files + "stderr")
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"="+string(text), "GORACE=halt_on_error=1"), stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd = cmd
	go p.watch(cmd)
	return nil
}

// watch notes an exit that nobody asked for, and starts the worker again.
func (p *process) watch(cmd *exec.Cmd) {
	err := cmd.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	code := cmd.ProcessState.ExitCode()
	if code != cannotStart && (code > 0 || !p.ending) {
		p.crashes = append(p.crashes, errors.Join(fmt.Errorf("worker %d crashed; see %sstderr", p.Worker, p.Files), err))
	}
	if p.ending {
		close(p.exited)
	} else if err := p.launch(); err != nil {
		p.crashes = append(p.crashes, err)
	}
}

func (p *process) signal(s syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(s) // it may just have exited
	}
}

// end sends a signal and waits for the exit. A worker that takes too long dumps its goroutines, which is a crash.
func (p *process) end(s syscall.Signal) {
	p.mu.Lock()
	exited := p.exited
	p.ending = true
	p.mu.Unlock()
	if exited == nil {
		return
	}
	p.signal(s)
	select {
	case <-exited:
	case <-time.After(stopWithin):
		p.signal(syscall.SIGQUIT)
		<-exited
	}
}

func (p *process) crashed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return errors.Join(p.crashes...)
}

// vitals returns those of the worker's latest life.
func (p *process) vitals() ([]vitals, error) {
	p.mu.Lock()
	files := p.Files
	p.mu.Unlock()
	return readLines[vitals](filepath.Split(files + "vitals"))
}

// healthy returns an error unless the worker has joined its groups and has no problems.
func (p *process) healthy(context.Context) error {
	life, err := p.vitals()
	switch {
	case err != nil:
		return err
	case len(life) == 0 || !life[len(life)-1].Ready:
		return fmt.Errorf("worker %d is not ready", p.Worker)
	case len(life[len(life)-1].Problems) > 0:
		return fmt.Errorf("worker %d has problems: %q", p.Worker, life[len(life)-1].Problems)
	}
	return nil
}

// readLines reads the JSON lines of the files that match a pattern. A kill may have torn a file's last line.
func readLines[T any](dir, pattern string) ([]T, error) {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil {
		return nil, err
	}
	var lines []T
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		for d := json.NewDecoder(f); err == nil; {
			var line T
			if err = d.Decode(&line); err == nil {
				lines = append(lines, line)
			}
		}
		_ = f.Close()
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return lines, nil
}
