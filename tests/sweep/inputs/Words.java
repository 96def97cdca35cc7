import java.nio.file.*;
import java.util.*;

/** Work for a virtual machine: its compilers, its collector and its signal handlers. */
public class Words {
  static int depth(int n) { return depth(n + 1) + 1; }

  public static void main(String[] arguments) throws Exception {
    Map<String, Integer> counts = new TreeMap<>();
    for (int round = 0; round < 5; round++)
      for (String word : Files.readString(Path.of(arguments[0])).split("\\W+"))
        counts.merge(word, 1, Integer::sum);
    System.gc();
    try {
      System.out.println(counts.get("no such word") + 1);
    } catch (NullPointerException expected) {
      System.out.println(counts);
    }
    try {
      depth(0);
    } catch (StackOverflowError expected) {
      System.out.println("overflow");
    }
  }
}
