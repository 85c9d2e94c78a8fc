// Package spring tests reprise beside a live Spring Kafka application, whose Java files are in this folder. The tests
// need a JDK and Maven:
//
//	go run ./scripts/realkafka ./scripts/spring
package spring
