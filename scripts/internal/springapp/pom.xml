<?xml version="1.0" encoding="UTF-8"?>
<!-- Only lists the libraries: springapp.go copies them and runs javac itself. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>reprise</groupId>
  <artifactId>spring-libraries</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-kafka</artifactId>
      <version>4.2.0</version>
    </dependency>
  </dependencies>
</project>
