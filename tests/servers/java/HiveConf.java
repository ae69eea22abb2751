package org.apache.hadoop.hive.conf;

import org.apache.hadoop.conf.Configuration;

/** Sqoop copies Hive's settings from this class before it starts `hive`, and needs none of them. */
public class HiveConf extends Configuration {
  public HiveConf(Configuration other, Class<?> unused) {
    super(other);
  }
}
